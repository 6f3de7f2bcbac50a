"""Finds and recognises lines of text. Only this module knows rapidocr."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mishu.core import UnreadableFile
from mishu.models.privacy import silence_libraries

Pixels = NDArray[Any]
Area = tuple[int, int, int, int]

_DETECTION_SIDE = 1600


class Reading(NamedTuple):
    text: str
    confidences: list[float]
    """One for each character that is not a space."""

    @property
    def confidence(self) -> float:
        return sum(self.confidences) / max(1, len(self.confidences))


class Engine:
    def __init__(self) -> None:
        silence_libraries()
        import rapidocr

        folder = Path(rapidocr.__file__).parent / "models"
        settings: dict[str, Any] = {
            "Global.log_level": "critical",
            "Global.use_cls": False,
            "Global.use_rec": False,
            "Global.return_word_box": True,
            "Global.max_side_len": _DETECTION_SIDE,
            # More threads spin while they wait, which costs a busy server more than it gains.
            "EngineConfig.onnxruntime.intra_op_num_threads": 1,
            "Det.limit_side_len": 320,
            "Det.max_candidates": 3000,
            "Rec.rec_batch_num": 1,
        }
        # Rapidocr downloads any model that it is not given a path to.
        for step in ("Det", "Cls", "Rec"):
            if not (paths := sorted(folder.glob(f"*_{step.lower()}_*.onnx"))):
                raise UnreadableFile("the OCR models are missing; run pip install --force-reinstall rapidocr")
            settings[f"{step}.model_path"] = str(paths[-1])
        self._ocr: Any = rapidocr.RapidOCR(params=settings)

    def find(self, page: Pixels) -> list[Area]:
        height, width = page.shape
        # The library enlarges a picture until its shorter side is long enough, however long that makes the other.
        least = max(64, max(height, width) // 6)
        padded = np.pad(page, ((0, max(0, least - height)), (0, max(0, least - width))), constant_values=255)
        found = getattr(self._ocr(_coloured(padded)), "boxes", None)
        corners = [np.clip(box, 0, (width, height)).astype(int) for box in ([] if found is None else found)]
        areas = [(*box.min(axis=0).tolist(), *box.max(axis=0).tolist()) for box in corners]
        return [(left, top, right, bottom) for left, top, right, bottom in areas if min(right - left, bottom - top) > 4]

    def recognise(self, line: Pixels) -> Reading:
        result = self._ocr.recognize_txt([_coloured(line)])
        text, confidences = result.txts[0], result.word_results[0].confs
        return Reading(
            " ".join(text.split()), [sure for mark, sure in zip(text, confidences, strict=False) if mark.strip()]
        )


def _coloured(grey: Pixels) -> Pixels:
    return np.repeat(grey[:, :, None], 3, axis=2)
