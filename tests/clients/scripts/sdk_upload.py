"""judgeval 1.6: upload a code judge named refund-check with the SDK's own command."""

import os
import shutil
import subprocess
from pathlib import Path

Path("judges").mkdir()
shutil.copy(Path(__file__).parent / "refund_judge.py", "judges")
Path("requirements.txt").write_text("")
subprocess.run(
    [
        "judgeval",
        "scorer",
        "upload",
        "judges/refund_judge.py",
        "-p",
        os.environ["PROJECT"],
        "-r",
        "requirements.txt",
        "-n",
        "refund-check",
        "-y",
    ],
    check=True,
)
