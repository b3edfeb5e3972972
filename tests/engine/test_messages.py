import errno

import pytest
import torch

from engine.errors import message_for


def test_torch_running_out_of_memory_is_no_surprise(caplog):
    with pytest.raises(RuntimeError) as failure:
        torch.empty(1 << 60, dtype=torch.uint8)
    assert message_for(failure.value) == message_for(MemoryError())
    assert not caplog.records


def test_a_system_error_that_names_no_file_logs_no_traceback(caplog):
    assert message_for(OSError(errno.ENOSPC, "No space left on device")) == "No space left on device"
    assert not caplog.records


def test_a_fault_of_the_device_is_not_taken_for_a_lack_of_memory():
    assert "illegal memory access" in message_for(RuntimeError("CUDA error: an illegal memory access was encountered"))
