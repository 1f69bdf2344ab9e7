"""The tasks. Each is one object with its labels, solvers, predictions, metrics and output columns."""

from hdag_core.learning.tasks.base import TASKS
from hdag_core.learning.tasks.classification import Classification
from hdag_core.learning.tasks.multilabel import Multilabel
from hdag_core.learning.tasks.ranking import Ranking
from hdag_core.learning.tasks.regression import Regression

TASKS.update({task.name: task for task in (Classification(), Regression(), Ranking(), Multilabel())})
