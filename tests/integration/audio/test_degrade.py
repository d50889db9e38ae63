import subprocess
import sys


def test_hashing_imports_no_numeric_library():
    code = (
        "import sys; from pytest_migo.audio.degrade import *;"
        "hash_degradation(Degradation(snr=1)); print({'numpy', 'av', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
