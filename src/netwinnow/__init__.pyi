from .classifiers.forest import RandomForest as RandomForest
from .data.dataset import Dataset as Dataset
from .data.reading import read as read
from .data.synthetic import synthetic_flows as synthetic_flows
from .errors import InputError as InputError
from .model.detector import Detector as Detector
from .model.file import load_model as load_model
from .model.file import save_model as save_model
from .report.run_page import save_run as save_run
from .selection.auto import AutoSelector as AutoSelector
from .workflows.run import run as run

__version__: str
