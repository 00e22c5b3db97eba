"""Who is shown no ratings. A site can compute the same in any language, or in SQL."""

from collections.abc import Iterable
from hashlib import sha256

import numpy as np

from herdless_models.arrays import Bools

SALT = "herdless-blind:"


def are_blind(user_ids: Iterable[str], share: float) -> Bools:
    """Whether the first four bytes of SHA-256(SALT + id), as a big-endian number, are below `share` of 2³².

    So raising the share only adds users to the blind group.
    """
    heads = b"".join(sha256((SALT + user_id).encode()).digest()[:4] for user_id in user_ids)
    return np.frombuffer(heads, ">u4") < np.float64(share) * 2**32
