"""Which subsets are allowed: a size cap, features forced in and features banned."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from netwinnow.arrays import Bools
from netwinnow.errors import InputError, choose, listing
from netwinnow.specs import check_count

FeatureList = Sequence[str | int] | None


@dataclass(frozen=True, eq=False)
class Constraints:
    """`max_size` counts the forced features, and is never more than the features allowed."""

    forced: Bools
    allowed: Bools
    max_size: int

    @classmethod
    def of(
        cls,
        names: Sequence[str],
        max_features: int | None = None,
        keep: FeatureList = None,
        drop: FeatureList = None,
    ) -> "Constraints":
        forced, banned = feature_mask(names, keep), feature_mask(names, drop)
        if (forced & banned).any():
            both = listing(np.array(names)[forced & banned])
            raise InputError(
                f"A feature cannot be both kept and dropped: {both}. Name it in only one of the two."
            )
        if banned.all():
            raise InputError("Every feature is dropped. Leave at least one.")
        n_allowed = int((~banned).sum())
        if max_features is not None:
            check_count("max_features", max_features)
            if forced.sum() > max_features:
                raise InputError(
                    f"{forced.sum()} features are kept, but max_features is {max_features}. Keep fewer, or raise it."
                )
        return cls(forced, ~banned, min(int(max_features or n_allowed), n_allowed))


def feature_mask(names: Sequence[str], features: FeatureList) -> Bools:
    """A mask of features given by name, or by position from zero."""
    position = {name: column for column, name in enumerate(names)}
    mask = np.zeros(len(names), bool)
    for feature in () if features is None else [features] if isinstance(features, str) else features:
        if not isinstance(feature, str) and not 0 <= feature < len(names):
            raise InputError(f"There is no feature at position {feature}. Choose from 0 to {len(names) - 1}.")
        mask[choose("feature", feature, position) if isinstance(feature, str) else feature] = True
    return mask
