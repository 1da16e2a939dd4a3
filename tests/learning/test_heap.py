import platform
import subprocess
import sys

import pytest

SCRIPT = """
import resource
from evpupil.learning.heap import keep_freed_memory

def new_pages():
    before = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
    b"x" * 10**8
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt - before

print([new_pages(), new_pages()][1])
keep_freed_memory()
print([new_pages(), new_pages()][1])
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="only glibc's allocator is tuned")
def test_a_large_block_is_reused_instead_of_being_asked_for_again():
    usual, kept = map(int, subprocess.check_output([sys.executable, "-c", SCRIPT]).split())
    assert 10 * kept < usual
