"""How much work each preset spends."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Effort:
    view_share: float  # of `max_views`
    prompts: int  # to the segmenter, for each keyframe
    crops: int  # that may refine an object's name, when there is time to spare
    few_views: int  # in a map of up to this many keyframes, each is also read in enlarged quarters, for small things

    def views(self, per_room: int) -> int:
        return max(1, round(self.view_share * per_room))


PRESETS = {"speed": Effort(0.5, 24, 0, 0), "balanced": Effort(1, 48, 1, 3), "quality": Effort(1.5, 96, 2, 8)}
