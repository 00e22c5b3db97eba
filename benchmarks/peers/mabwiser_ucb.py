"""MABWiser's UCB1, one bandit for each user: CPU seconds to learn each user's latest reward and choose again."""

import gc
import sys
import time

import numpy as np
from mabwiser.mab import MAB, LearningPolicy

options, rewards = np.load(sys.argv[1]).values()
bandits = [MAB(list(range(options.max() + 1)), LearningPolicy.UCB1()) for _ in options]
for bandit, chosen, gained in zip(bandits, options, rewards, strict=True):
    bandit.fit(chosen[:-1], gained[:-1])

gc.disable()
began = time.process_time()
for bandit, chosen, gained in zip(bandits, options, rewards, strict=True):
    bandit.partial_fit(chosen[-1:], gained[-1:])
    bandit.predict()
print(time.process_time() - began)
