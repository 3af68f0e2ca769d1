"""Fetch the marketplaces whose plugins the benchmarks install, each at its pinned commit. Nothing in them is run."""

import argparse
import subprocess
from pathlib import Path

OFFICIAL = "anthropics/claude-plugins-official"

PROFILED = {
    OFFICIAL: "340e33aef211d95769d252324854497af871dafe",
    "anthropics/knowledge-work-plugins": "5267cf7bff3031921d4474b8e8f86ad02d2b8f6d",
    "davepoon/buildwithclaude": "d143ca3f032d1e5dbfb6a7961866bb2d9618a4b3",
    "jeremylongshore/claude-code-plugins-plus-skills": "22fc789350af7c18c233242da6f7b578dbf59fce",
    "openshift-eng/ai-helpers": "dcc3c864fea56e6316696981aabe3712bae4d7b6",
    "TheBushidoCollective/han": "29a19d3422d2dbaba7177f1780b4029fa9130e17",
}
# Never profile or tune on these: they show whether a gain holds for plugins that it was not made for.
HELD_OUT = {
    "trailofbits/skills": "293fb74c3151cceda32a85a545fe8acd67f8f5c6",
    "wshobson/agents": "367cb6a4a182cf7e9b0a17c9429f7411ddd9cf35",
}
# Its plugins have two files each, which would flatter an install. They only make up the number for pi's start.
TINY = {"ccplugins/awesome-claude-code-plugins": "e5856f987d0f4e05078b1ba433b3995393119818"}
COMMITS = PROFILED | HELD_OUT | TINY


def is_fetched(repo: str, clone: Path) -> bool:
    return subprocess.run(["git", "-C", clone, "cat-file", "-e", COMMITS[repo]], capture_output=True).returncode == 0


def fetch(repo: str, clone: Path) -> None:
    if not clone.exists():
        subprocess.run(["git", "init", "--quiet", "--bare", "--initial-branch=main", clone], check=True)
    if not is_fetched(repo, clone):
        url, refspec = f"https://github.com/{repo}.git", f"+{COMMITS[repo]}:refs/heads/main"
        subprocess.run(["git", "-C", clone, "fetch", "--quiet", "--depth=1", url, refspec], check=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.repos", description=__doc__)
    parser.add_argument("folder", type=Path, help="gets a clone at <owner>/<name> for each; give it to --repos")
    folder = parser.parse_args().folder
    for repo in COMMITS:
        print(repo, flush=True)
        try:
            fetch(repo, folder / repo)
        except subprocess.CalledProcessError:
            parser.exit(1, f"git could not fetch {repo}. Run this again to go on from there.\n")


if __name__ == "__main__":
    main()
