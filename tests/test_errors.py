import pickle

import pytest

from comity.errors import MissingExtraError, TextTooLongError


@pytest.mark.parametrize("error", [MissingExtraError("images", "Reading"), TextTooLongError(2)])
def test_an_error_comes_back_whole_from_a_worker(error):
    back = pickle.loads(pickle.dumps(error))
    assert (type(back), str(back)) == (type(error), str(error))
