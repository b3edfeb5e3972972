"""Places in the patient."""

import numpy as np

LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])  # DICOM and ISMRMRD point left and back; NIfTI right and forward


def patient_affine(directions: np.ndarray, spacing: np.ndarray, corner: np.ndarray) -> np.ndarray | None:
    """To RAS, from a direction for each axis and the first pixel's place, in LPS. None if they span no space."""
    if abs(np.linalg.det(directions)) < 0.5:
        return None
    affine = np.eye(4)
    affine[:3] = np.column_stack([directions.T * np.where(spacing > 0, spacing, 1), corner])
    return LPS_TO_RAS @ affine
