"""AmbiRefer3D's Table 1, for a set of dialogues."""

from collections import Counter
from collections.abc import Sequence

from atres_ros.learning.dialogue_data import DialogueRow


def statistics(rows: Sequence[DialogueRow]) -> dict[str, float]:
    scenes, objects = len({row.scene for row in rows}), len({(row.scene, *row.targets) for row in rows})
    steps, kinds = sum(len(row.clarifications) for row in rows), Counter(row.ambiguity for row in rows)
    return {
        "Scenes": scenes,
        "Initial ambiguous queries": len(rows),
        "Clarification steps": steps,
        "Avg. clarification steps per object": steps / objects,
        "Avg. clarification steps per query": steps / len(rows),
        "Objects": objects,
        "Avg. objects per scene": objects / scenes,
        "Avg. candidate objects per query": sum(len(row.candidates) for row in rows) / len(rows),
        "Attribute": kinds["attribute"],
        "Spatial relationship": kinds["spatial"],
        "Attribute and spatial relationship": kinds["both"],
    }
