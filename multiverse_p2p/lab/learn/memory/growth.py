"""Between rounds of learning: blobs that are of no use go, and those under most strain split in two."""

from collections.abc import Sequence

import numpy as np

from ....system.fixed import Array
from ....worlds.learned.memory.placing import FIRST_CAR, GROUPS, SCENERY, SKY
from .seeds import SKY_DISTANCE_M
from .site import Site
from .splats import HISTORY, Splats, bounds_of

MOST_CAR_BLOBS = 3000
_MOST_SKY_BLOBS = 3000
_FAINTEST_LOGIT = -2.5
_LEAST_COVER = 1.0  # pixels, over all the views since the last look
_CAR_REACH_M = 6.0
_LONGEST_ON_A_CAR_M = 1.2
_FARTHEST_M = 2500
_OTHER_GROWTH = 0.2  # of the sky and the cars, which are in most views and so soon shed what they do not need
_BAND_M = 32
_SPLIT_SIZE = 0.62
_SPLIT_APART = 0.25  # of the axis that is split


def splats_of(groups: Sequence[Array], histories: Sequence[Array] | None, site: Site) -> Splats:
    records = np.concatenate(groups)
    starts = np.cumsum([0, *map(len, groups)])
    joined = np.concatenate(histories) if histories else np.zeros(len(records), HISTORY)
    joined["longest"][: starts[SKY]] = site.size_limits(groups[SCENERY]["place"])
    joined["longest"][starts[SKY] : starts[FIRST_CAR]] = SKY_DISTANCE_M / 3
    joined["longest"][starts[FIRST_CAR] :] = _LONGEST_ON_A_CAR_M
    return Splats(records, joined, bounds_of(records), starts)


def groups_of(array: Array, splats: Splats) -> list[Array]:
    return np.split(array, splats.starts[1:-1])


def _useful(group: int, records: Array, site: Site) -> Array:
    places = records["place"]
    useful = (
        (records["logit"] > _FAINTEST_LOGIT) & np.isfinite(places).all(1) & np.isfinite(records["axes"]).all((1, 2))
    )
    if group == SCENERY:
        useful[useful] = ~site.in_the_way(places[useful]) & (site.nearest(places[useful])[0] < _FARTHEST_M)
        return useful
    return useful & (np.linalg.norm(places, axis=1) < (_FARTHEST_M if group == SKY else _CAR_REACH_M))


def _split(records: Array, histories: Array, chosen: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Each along one of its longer axes."""
    lengths = np.linalg.norm(records["axes"][chosen], axis=2)
    axis = (lengths * rng.uniform(0.3, 1, lengths.shape)).argmax(1)
    apart = _SPLIT_APART * records["axes"][chosen, axis]
    records["axes"][chosen, axis] *= _SPLIT_SIZE
    histories["mean"][chosen] = 0
    twins = records[chosen]
    records["place"][chosen] += apart
    twins["place"] -= apart
    return np.concatenate([records, twins]), np.concatenate([histories, histories[chosen]])


def refined(splats: Splats, site: Site, growth: float, most: int, all_seen: bool, rng: np.random.Generator) -> Splats:
    """`most` is for the scenery. `all_seen` says that there have been views enough to judge what is never seen."""
    limits = (most, _MOST_SKY_BLOBS, MOST_CAR_BLOBS, MOST_CAR_BLOBS)
    parts = zip(range(GROUPS), groups_of(splats.records, splats), groups_of(splats.histories, splats), strict=True)
    groups, kept_histories = [], []
    for group, records, histories in parts:
        kept = _useful(group, records, site)
        if all_seen and group == SCENERY:
            kept &= histories["cover"] > _LEAST_COVER
        records, histories = records[kept], histories[kept]
        strain = histories["strain"] / (histories["views"] + 20) ** 0.5
        share = growth if group == SCENERY else _OTHER_GROWTH * (growth > 0)
        count = max(min(int(share * len(records)), limits[group] - len(records)), 0)
        records, histories = _split(records, histories, np.argsort(-strain)[:count], rng)
        order = np.lexsort((records["place"][:, 0], records["place"][:, 1] // _BAND_M))  # a view's then lie together
        records, histories = records[order], histories[order]
        for total in ("views", "strain", *(("cover",) if all_seen else ())):
            histories[total] = 0
        groups.append(records)
        kept_histories.append(histories)
    return splats_of(groups, kept_histories, site)
