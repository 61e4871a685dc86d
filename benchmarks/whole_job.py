"""The whole job: ask a perceived scene for each thing in its room by a bare class name, and play the dialogue out.

Usage: python -m benchmarks.whole_job DATA SCENE.atres [SCENE.atres ...] [--noise P] [--show]

DATA holds the true room of each scene, as the object list `rooms/SCENE.json`. Only the simulated operator knows it.
Each scene is played without a screen and with one. The last three columns say where the failures were lost: no object
has the right box, none of the first candidates has it, or the dialogue did not end on it. `--show` prints the failures.
"""

import argparse
from pathlib import Path

from atres_ros import api
from atres_ros.evaluation.whole_job import Job, job_scores, play_room


def main(data: Path, paths: list[Path], noise: float, show: bool) -> None:
    scenes = {path.stem: api.scan(path) for path in paths}
    played: dict[tuple[str, str], list[Job]] = {}
    for screen in ("no", "yes"):
        config = api.DEFAULTS.changed({"dialogue.screen": screen == "yes"})
        for name, scene in scenes.items():
            played[name, screen] = list(play_room(scene, api.scan(data / "rooms" / f"{name}.json"), config, noise))
            if show:
                failed = (job for job in played[name, screen] if job.outcome != "right")
                print(f"== {name}, screen: {screen}", *failed, sep="\n")
        if len(scenes) > 1:
            played["together", screen] = [job for name in scenes for job in played[name, screen]]
    scores = {key: job_scores(jobs) for key, jobs in played.items()}
    print(f"{'scene':14} screen jobs", *(f"{column:>9}" for column in next(iter(scores.values()))))
    for (name, screen), row in scores.items():
        print(f"{name:14} {screen:6} {len(played[name, screen]):4}", *(f"{value:9.2f}" for value in row.values()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path, metavar="DATA")
    parser.add_argument("scenes", type=Path, nargs="+", metavar="SCENE.atres")
    parser.add_argument("--noise", type=float, default=0.0, help="the share of replies that are wrong")
    parser.add_argument("--show", action="store_true")
    args = parser.parse_args()
    main(args.data, args.scenes, args.noise, args.show)
