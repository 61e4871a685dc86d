"""A result's reasoning, as HTML."""

from atres_ros.dialogue.result import Result
from atres_ros.scene.scene import Scene
from atres_ros.web.markup import Share, table, text


def named(scene: Scene, object_id: int) -> str:
    return f"{scene.object(object_id).label} (id {object_id})"


def reasoning(result: Result, scene: Scene) -> str:
    triples = [(t.target, ", ".join(t.attributes), t.relation or "", t.referent or "") for t in result.triples]
    referents = ", ".join(named(scene, n) for n in result.referents)
    candidates = [
        (number, named(scene, candidate.object.id), Share(candidate.probability))
        for number, candidate in enumerate(result.candidates, 1)
    ]
    reasons = [
        (
            reason.object_id,
            " ".join([reason.text, *(f"(id {n})" for n in reason.referent_ids)]),
            "unseen" if reason.score is None else f"{reason.score:.2f}",
            f"{reason.log_odds:+.2f}",
        )
        for reason in result.reasons
    ]
    return "".join(
        [
            table(("target", "attributes", "relation", "referent"), triples),
            text(f"Referents: {referents}" if referents else ""),
            text(f"Viewpoint: {result.viewpoint}" if result.viewpoint else ""),
            table(("no.", "candidate", "probability"), candidates),
            table(("id", "constraint", "fit", "log odds"), reasons),
        ]
    )
