"""What policy demands of a receipt."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from clickgit_policy.compiled import Demands

_DAY = 86_400


class Demand(NamedTuple):
    setting: str
    words: str


COLD = Demand("allow_warm", "policy demands a run with no earlier build output")
SIGNED = Demand("require_signature", "policy demands a signature by an allowed signer")
SIGNED_IN_CI = Demand("allow_unsigned_in_ci", "CI takes only a signature by an allowed signer")


def unmet_demand(
    demands: Demands,
    *,
    signed: bool,
    ci: bool,
    platform: str,
    age: float,
    reused: bool,
    sharded: bool,
    warm: bool,
) -> Demand | None:
    """The first demand that a receipt does not meet; None if it meets them all."""
    wanted, days = platforms_instead_of(demands, platform), demands["max_age_days"]
    if wanted:
        return Demand("platforms", f"policy demands a run on {wanted}, not {platform}")
    if days and not -600 < age < days * _DAY:  # a date in the future would never grow old
        return Demand("max_age_days", f"policy demands a run of the last {days:g} days")
    if reused and not demands["allow_reused"]:
        return Demand("allow_reused", "policy demands a run on this very tree")
    if sharded and not demands["allow_sharded"]:
        return Demand("allow_sharded", "policy demands a run that was not sharded")
    return COLD if warm and not demands["allow_warm"] else unmet_signature(demands, signed, ci)


def platforms_instead_of(demands: Demands, platform: str) -> str:
    """Nothing if this one will do."""
    will_do = {platform, platform.partition("-")[0]} & set(demands["platforms"])
    return "" if will_do else " or ".join(demands["platforms"])


def unmet_signature(demands: Demands, signed: bool, ci: bool) -> Demand | None:
    if not signed and demands["require_signature"]:
        return SIGNED
    return SIGNED_IN_CI if not signed and ci and not demands["allow_unsigned_in_ci"] else None
