"""An online room: who is here, what the next race is, and being ready for it."""

import contextlib
from dataclasses import replace
from functools import partial

import pygame

from lockstep import Member, Parting

from ...matches.facts.choices import Choices
from ...matches.facts.names import SEAT_NAMES
from ...matches.facts.playlist import elected
from ...matches.facts.room import Invitation, RoomView
from ...matches.loops.online import OnlineMatch
from .. import boards, sayings, words
from ..text import GOLD, GREEN, RED, WHITE, write
from ..window import Window
from .choices import keep_items, race_items
from .items import Action, Button, Item
from .menu import Page, Pages
from .moves import Move, is_shortcut
from .offer import sending_items
from .rules import speakers_items
from .settings import SettingsPage, name_field
from .speaking import speaking_items

PARTINGS = {
    Parting.CLOSED: "The host has closed the room",
    Parting.REMOVED: "The host removed you from the room",
    Parting.LOST: "The connection to the host was lost",
}


def _name_of(member: Member) -> str:
    return member.name or ("A spectator" if member.seat is None else SEAT_NAMES[member.seat])


def status(room: RoomView) -> str:
    if room.parting:
        return PARTINGS.get(room.parting, "You are no longer in the room")
    if room.seeking:
        return "The host is gone; looking for a new one"
    if room.world_wanted:
        return words.world_wanted_line(room.world_wanted)
    if room.playing:
        return "A race is under way"
    if room.series.under_way and room.empty_seats and len(room.members) == 1:
        return words.series_stopped_line(room.series, host_left=False)
    waited_for = [member for member in room.members if member.seat is not None and not member.ready]
    if room.empty_seats and not room.bots_fill:
        return f"Waiting for {room.empty_seats} more"
    if room.own in waited_for:
        return "The race starts when everyone is ready"
    return f"Waiting for {', '.join(map(_name_of, waited_for))} to be ready" if waited_for else "Starting"


def ready_items(match: OnlineMatch, room: RoomView) -> list[Item]:
    """What starts the next race."""
    own = room.own
    items: list[Item] = []
    if own is None or room.parting:
        return items
    items += sending_items(match, room)
    if own.seat is not None:
        label = "Not ready after all" if own.ready else "Ready"
        items.append(Button(label, partial(match.set_ready, not own.ready), key="ready"))
    elif not own.wants_seat:
        items.append(
            Button("Take a seat", partial(match.set_wants_seat, True), hint="At once, or in your turn", key="ready")
        )
    if room.choices and room.empty_seats and not room.series.under_way:
        label = "Wait for more players" if room.bots_fill else "Start with bots"
        hint = "Bots take the empty seats once everyone here is ready"
        items.append(Button(label, partial(match.start_with_bots, not room.bots_fill), hint=hint, key="bots"))
    return items


def vote_items(match: OnlineMatch, room: RoomView) -> list[Item]:
    """Each has its candidate's note as its key."""
    items: list[Item] = []
    for candidate in () if room.playing or room.parting else room.ballot:
        is_ours = room.own_id in candidate.voters
        voters = [_name_of(member) for member in room.members if member.id in candidate.voters]
        items.append(
            Button(
                f"Vote: {candidate.track.name}",
                partial(match.vote, None if is_ours else candidate),
                str(len(voters) or ""),
                GREEN if is_ours else None,
                hint=f"Voted for by {', '.join(voters)}" if voters else "A tie goes to the higher in this list",
                key=candidate.note,
            )
        )
    return items


class _RemovePage(Page):
    title = "Remove someone"

    def __init__(self, pages: Pages, match: OnlineMatch) -> None:
        super().__init__(pages)
        self._match = match

    def _remove(self, member: int) -> None:
        self._match.remove(member)
        self.back()

    def items(self) -> list[Item]:
        room = self._match.view.room
        guests = room.members[1:] if room else ()
        buttons = [Button(_name_of(guest), partial(self._remove, guest.id), key=str(guest.id)) for guest in guests]
        return [Button("Nobody", self.back), *buttons]

    def draw_side(self, column: boards.Column) -> None:
        if room := self._match.view.room:
            boards.roster(column, room)


def remove_items(pages: Pages, match: OnlineMatch, room: RoomView) -> list[Item]:
    if room.choices is None or len(room.members) == 1:
        return []
    return [Button("Remove someone", lambda: pages.open(_RemovePage(pages, match)))]


def leave_label(room: RoomView | None) -> str:
    return "Close the room" if room and room.choices and not room.hands_over else "Leave the room"


def _draw_invitation(column: boards.Column, invitation: Invitation) -> None:
    if code := invitation.room_code:
        column.heading("Friends join with this code", "Ctrl+C copies it")
        place = column.take(7.5)
        write(column.screen, code.short, 7 * column.unit, WHITE, within=place.width, midleft=place.midleft)
        column.note(str(code).removeprefix(code.short), WHITE)
        return
    column.heading("Friends join at", ", ".join(map(words.short_address, invitation.addresses[:2])))
    if invitation.code:
        column.note(f"Invite code: {invitation.code}", GOLD)


class RoomPage(Page):
    def __init__(self, pages: Pages, window: Window, match: OnlineMatch, leave: Action, first: bool) -> None:
        """With `first`, there are no results behind it to go back to."""
        super().__init__(pages)
        assert match.view.room
        self._window = window
        self._match = match
        self._leave = leave
        self._first = first
        self._last_room = match.view.room

    @property
    def _room(self) -> RoomView:
        self._last_room = self._match.view.room or self._last_room
        return self._last_room

    def back(self) -> None:
        if self._first:
            self.point_at("leave")
        else:
            super().back()

    def _copy(self) -> None:
        if invitation := self._room.invitation:
            with contextlib.suppress(pygame.error):
                pygame.scrap.put_text(words.invitation_text(invitation))
                self.news = "Copied. Your friend pastes it into Join."

    def handle(self, event: pygame.Event, move: Move | None) -> None:
        if is_shortcut(event, pygame.K_c):
            self._copy()
        else:
            super().handle(event, move)

    def _name_item(self) -> Item:
        field = name_field(self._window, 0, "Your name")
        own = self._room.own

        def rename(name: str) -> None:
            self._match.rename(name)
            field.change(name)

        return replace(field, value=own.name if own else "", change=rename, placeholder="")

    def _host_items(self, match: OnlineMatch, choices: Choices) -> list[Item]:
        items = race_items(
            self.pages, "host", match.world.abilities, match.world.bundle.identity, choices, match.choose
        )
        items += speakers_items(self.pages, match, choices)
        room_code = self._room.invitation and self._room.invitation.room_code
        return [Button("Copy the code" if room_code else "Copy the invitation", self._copy), *items]

    def items(self) -> list[Item]:
        match = self._match
        room = self._room
        series = room.series
        self.title = (
            "Room" if series.races == 1 else f"Race {1 if series.over else series.scored + 1} of {series.races}"
        )
        self.subtitle = status(room)
        leave = Button(leave_label(room), self._leave, key="leave")
        if room.parting:
            return [leave]
        items = ready_items(match, room) + vote_items(match, room)
        if choices := match.choices:
            items += self._host_items(match, choices)
        items += speaking_items(self.pages, match)
        if room.own and room.own.wants_seat:
            items.append(Button("Only watch", partial(match.set_wants_seat, False)))
        items += remove_items(self.pages, match, room)
        items += keep_items(self, room.track)
        settings = Button("Settings", lambda: self.pages.open(SettingsPage(self.pages, self._window)))
        return [*items, self._name_item(), settings, leave]

    def draw_side(self, column: boards.Column) -> None:
        room = self._room
        if room.invitation:
            _draw_invitation(column, room.invitation)
        if room.routes and not room.parting:
            column.heading("Route", words.route_words(room.routes))
        boards.roster(column, room)
        if room.rules:
            column.note(words.sentence(sayings.changes_words(room.rules)), GOLD)
        for notice in room.notices[-1:]:
            column.note(words.sentence(notice), RED)
        if pointed_at := next((one.track for one in room.ballot if one.note == self.chosen.key), None):
            boards.track_card(column, pointed_at, f"{elected(room.ballot).name} leads the vote", most=60)
        elif room.track:
            if later := [track.name for track in room.playlist if track != room.track and not room.ballot]:
                column.note(f"Later: {', '.join(later[:4])}")
            boards.track_card(
                column, room.track, ", ".join([words.laps(room.laps), words.sky(room.conditions)]), most=60
            )
