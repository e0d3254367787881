"""Whole programs, which must end whatever becomes of their pipelines."""

import subprocess
import sys
import textwrap

import pytest


def run(program):
    start = "import clnn, os, sys, threading, time\n"
    return subprocess.run(
        [sys.executable, "-c", start + textwrap.dedent(program)],
        capture_output=True,
        text=True,
        timeout=120,
    )


@pytest.mark.parametrize(
    "use",
    [
        "frames = iter(pipeline); next(frames)",
        "threading.Thread(target=pipeline.run, daemon=True).start()",
    ],
)
def test_a_pipeline_that_still_plays_stops_at_exit(use):
    ended = run(f"""
        playing = threading.Event()
        pipeline = clnn.Pipeline("videotestsrc", lambda _: playing.set() or time.sleep(0.05))
        {use}
        playing.wait()
    """)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_a_loop_may_be_dropped_on_the_pipelines_own_thread():
    ended = run("""
        taken, dropped = threading.Event(), threading.Event()

        def drop(frame):
            if frame.number == 1:
                taken.wait()
                loops.clear()
                dropped.set()

        loops = [iter(clnn.Pipeline("videotestsrc", drop))]
        next(loops[0])
        taken.set()
        dropped.wait()
    """)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_an_exit_in_a_stage_is_raised_to_the_caller():
    ended = run("""
        try:
            clnn.Pipeline("videotestsrc", lambda _: sys.exit(3)).run()
        finally:
            print("cleaned up")
    """)
    assert (ended.returncode, ended.stdout) == (3, "cleaned up\n")


def test_a_fork_works_before_the_first_pipeline_and_raises_after_it():
    ended = run("""
        def in_child(action):
            if os.fork() == 0:
                try:
                    print(action())
                except clnn.Error as error:
                    print("spawn" in str(error))
                sys.exit()
            os.wait()

        def count():
            return len(list(clnn.Pipeline("videotestsrc num-buffers=3")))

        in_child(count)
        frames = iter(clnn.Pipeline("videotestsrc"))
        first = next(frames)
        for action in (count, first.pixels, lambda: next(frames)):
            in_child(action)
        print(next(frames).number)
    """)
    assert ended.stdout.split() == ["3", "True", "True", "True", "1"]
