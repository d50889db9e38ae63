from pytest_migo.transcription.caching.locks import LockManager
from pytest_migo.transcription.settings import Settings


def test_stripe_is_shared_by_distinct_jobs_of_one_owner(tmp_path):
    owner, other_owner = (LockManager("000", Settings(cache=tmp_path)) for _ in range(2))
    unlock_first, unlock_second = owner.try_lock_job("abc1"), owner.try_lock_job("abc2")
    assert owner.try_lock_job("abc1") is None
    unlock_first()
    assert other_owner.try_lock_job("abc2") is None
    unlock_second()
    other_owner.try_lock_job("abc2")()
