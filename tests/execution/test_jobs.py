import threading
from functools import partial

from discover.execution import jobs
from discover.execution.jobs import Job, report_progress, run_jobs


def test_every_result_comes_back_with_its_number():
    squares = [Job(partial(pow, number, 2)) for number in range(6)]
    assert dict(run_jobs(squares, 2, "Squaring")) == {number: number**2 for number in range(6)}


def test_the_bar_moves_inside_a_long_job(monkeypatch):
    moved = threading.Event()
    shares = []

    class Bar(jobs.tqdm):
        def update(self, step):
            shares.append(self.n + step)
            if step:
                moved.set()
            super().update(step)

    def long_job():
        report_progress(0.5)
        assert moved.wait(60)

    monkeypatch.setattr(jobs, "tqdm", Bar)
    list(run_jobs([Job(long_job, cost=3), Job(list, cost=1)], 1, "Working"))
    assert (next(filter(None, shares)), shares[-1]) == (0.375, 1)
