"""Fits the car's network and the surface: first to each tick's forces, and then to whole seconds of driving."""

import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from ....system.fixed import TICK_RATE
from ....worlds.learned.driving.dynamics import ARGUMENTS, RESULTS, WIDTH
from ...training.force_network import ForceNetwork
from ...training.optimiser import Optimiser
from .bicycle import Bicycle, situations
from .samples import COLUMN, Samples, slip_of
from .surface import Surface

Clock = Callable[[], float]

_UNITS = (0.2, 0.2, 0.1, 0.02, 0.02, 0.02)  # of the results
_EMPHASIS = torch.tensor([1.0, 1.0, 1.0, 0.1, 0.15, 0.15]) / torch.tensor(_UNITS)
_ARGUMENT_SIGNS = torch.tensor(list(ARGUMENTS.values())).float()
_RESULT_SIGNS = torch.tensor(list(RESULTS.values())).float()
_BATCH = 512
_MADE_UP = 192  # situations in each batch
_MADE_UP_WEIGHT = 0.06  # so low that the logs win wherever there are any
_DRAW_STEPS = 100
_BICYCLE_STEPS = 400
_BICYCLE_SHARE = 0.15  # of the time, at the most
_ROLLOUTS_FROM = 0.6
_ROLLOUTS = 96
_ROLLOUT_TICKS = 30
_ROLLOUT_WEIGHT = 1.0
_ROUGHNESS = 0.02
_DECAY = 0.02


def _shares(seconds: float, clock: Clock) -> Iterator[float]:
    """The share of the time that has gone, until it all has. There is always a first."""
    began = clock()
    yield 0.0
    while (spent := clock() - began) < seconds:
        yield spent / seconds


def _spans(logged: Tensor, top_speed: float) -> list[tuple[float, float, float]]:
    steer = float(logged[:, COLUMN["steer"]].abs().median().clamp(0.02, 0.2))
    spans = {
        "forward": (1.5 * top_speed, top_speed / 3, 3.0),
        "left": (top_speed, 5.0, 1.0),
        "spin": (6.0, 1.5, 0.4),
        "slip": (1.0, 0.2, 0.05),
        "steer": (1.0, math.sqrt(steer), steer),
        "rise": (1.0, 0.2, math.inf),
        "dip": (1.0, 0.2, math.inf),
        "throttle": (1.0, 0.3, math.inf),
        "brake": (1.0, 0.3, 0.05),
    }
    spans["bank"] = spans["rise"]
    spans |= {f"lagged_{name}": spans[name] for name in ("throttle", "brake", "steer")}
    # What never varied in the logs, such as the seat of a lone player, is not looked at.
    unused = {name for name in ("seat", "wake") if not logged[:, COLUMN[name]].any()}
    return [spans.get(name, (math.inf if name in unused else 1.0, math.inf, math.inf)) for name in ARGUMENTS]


def _error(given: Tensor, wanted: Tensor) -> Tensor:
    """Absolute, since a log has bumps and knocks that nothing foretells."""
    return (((given - wanted) * _EMPHASIS).square() + 1e-4).sqrt().sum(1)


def _pick(rows: Tensor, count: int) -> Tensor:
    return rows[torch.randint(len(rows), (count,))]


def _fit_bicycle(samples: Samples, surface: Surface, free: Tensor, seconds: float, clock: Clock) -> Bicycle:
    bicycle = Bicycle()
    optimiser = torch.optim.Adam([*bicycle.parameters(), surface.widening], betas=(0.9, 0.99))
    for step, spent in zip(range(_BICYCLE_STEPS), _shares(seconds, clock), strict=False):
        rows = _pick(free, 2 * _BATCH)
        error = _error(bicycle(surface.arguments(samples, rows)), samples.results[rows])
        optimiser.zero_grad()
        (error.mean() + 1e-3 * bicycle.logs.square().sum()).backward()
        optimiser.param_groups[0]["lr"] = 0.05 * (1 - max(spent, step / _BICYCLE_STEPS))
        optimiser.step()
    surface.zero_grad()
    return bicycle


def _either_way(network: ForceNetwork, arguments: Tensor) -> Tensor:
    """The first half of the rows are judged in a mirror."""
    mirrored = (torch.arange(len(arguments)) < len(arguments) // 2)[:, None]
    results = network(arguments * torch.where(mirrored, _ARGUMENT_SIGNS, 1))
    return results * torch.where(mirrored, _RESULT_SIGNS, 1)


def _drift(network: ForceNetwork, samples: Samples, surface: Surface, starts: Tensor) -> Tensor:
    """How far the network's cars stray from the logged ones, on the logged controls and ground."""
    rows = starts + torch.arange(_ROLLOUT_TICKS + 1)[:, None]
    logged = surface.arguments(samples, rows.flatten()).unflatten(0, rows.shape)
    velocity = torch.complex(logged[0, :, 0], logged[0, :, 1])
    spin = logged[0, :, 2]
    velocities, spins = [], []
    for given in logged[:-1, :, COLUMN["slip"] + 1 :]:
        forward, left = torch.view_as_real(velocity).unbind(1)
        moving = torch.stack([forward, left, spin, slip_of(forward, left)], 1)
        push, side, twist = _either_way(network, torch.cat([moving, given], 1))[:, :3].unbind(1)
        spin = spin + twist
        velocity = (velocity + torch.complex(push, side)) * torch.exp(spin * (-1j / TICK_RATE))
        velocities.append(velocity)
        spins.append(spin)

    def path(velocities: Tensor, spins: Tensor) -> tuple[Tensor, Tensor]:
        headings = spins.cumsum(0) / TICK_RATE
        return velocities * torch.exp(1j * headings), headings

    moves, headings = path(torch.stack(velocities), torch.stack(spins))
    true_moves, true_headings = path(torch.complex(logged[1:, :, 0], logged[1:, :, 1]), logged[1:, :, 2])
    astray = torch.view_as_real(moves - true_moves).square().sum(2) + (10 * (headings - true_headings)).square()
    return (astray + 1e-3).sqrt().log1p().mean()  # a spin that is missed must not outweigh the rest


def fit_car(
    samples: Samples, surface: Surface, top_speed: float, seconds: float, clock: Clock
) -> tuple[ForceNetwork, Bicycle]:
    """It fits `surface` too."""
    deadline = clock() + seconds
    free = torch.nonzero(samples.free_ticks > 0)[:, 0]
    starts = torch.nonzero(samples.free_ticks > _ROLLOUT_TICKS)[:, 0]
    bicycle = _fit_bicycle(samples, surface, free, _BICYCLE_SHARE * seconds, clock)
    network = ForceNetwork(_spans(samples.arguments, top_speed), _UNITS, WIDTH)
    matrices: list[Tensor] = [parameter for parameter in network.gated.parameters() if parameter.ndim == 2]
    others: list[Tensor] = [parameter for parameter in network.gated.parameters() if parameter.ndim == 1]
    others += network.last.parameters()
    edges: list[Tensor] = list(surface.parameters())
    groups = [(others, 0.002), (edges, 0.005)]
    optimiser = Optimiser(matrices, 0.008, groups)
    for step, spent in enumerate(_shares(deadline - clock(), clock)):
        if step % _DRAW_STEPS == 0:
            with torch.no_grad():
                made_up = situations(surface.arguments(samples, _pick(free, _DRAW_STEPS * _MADE_UP)), top_speed)
                lessons = zip(made_up.split(_MADE_UP), bicycle(made_up).split(_MADE_UP), strict=True)
        rows = _pick(free, _BATCH)
        asked, taught = next(lessons)
        order = 1 - 2 * (step % 2)  # so that each kind of row is mirrored by turns
        arguments = torch.cat([surface.arguments(samples, rows), asked][::order])
        errors = _error(_either_way(network, arguments), torch.cat([samples.results[rows], taught][::order]))
        logged, imagined = errors.split([_BATCH, _MADE_UP][::order])[::order]
        loss = logged.mean() + _MADE_UP_WEIGHT * imagined.mean() + _ROUGHNESS * surface.roughness()
        if spent > _ROLLOUTS_FROM and len(starts):
            loss = loss + _ROLLOUT_WEIGHT * _drift(network, samples, surface, _pick(starts, _ROLLOUTS))
        loss.backward()
        if torch.nn.utils.clip_grad_norm_(network.parameters(), 1.0).isfinite():
            optimiser.step(min((step + 1) / 30, (1 - spent) ** 1.5), _DECAY)
        network.zero_grad()
        surface.zero_grad()
    return network, bicycle
