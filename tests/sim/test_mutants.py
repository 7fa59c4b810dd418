"""The bugs of mutants.py must go on fitting the source, which changes."""

import pytest

from mutants import MUTANTS, ROOT


@pytest.mark.parametrize("mutant", MUTANTS, ids=lambda mutant: mutant.name)
def test_each_bug_still_fits_the_source(mutant):
    source = (ROOT / mutant.file).read_text()
    assert mutant.applied_to(source) != source
