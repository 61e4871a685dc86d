"""How much work each preset spends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    view_share: float  # of `max_views`
    prompts: int  # to SAM, for each view
    looks: int  # crops that a likely object is named from
    few_views: int  # with up to this many views, each is also searched in quarters, for small things

    def views(self, most: int) -> int:
        return max(1, round(self.view_share * most))


PRESETS = {"speed": Effort(0.5, 16, 1, 0), "balanced": Effort(1, 32, 2, 3), "quality": Effort(1, 64, 3, 8)}
