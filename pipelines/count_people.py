"""Usage: count_people.py MODEL VIDEO. It needs the Python package."""

import sys

import clnn

detector = clnn.element("cldetect", model=sys.argv[1])
people: set[int] = set()
for frame in clnn.Pipeline(clnn.video(sys.argv[2]), detector, "cltrack"):
    people |= {each.track_id for each in frame.objects if each.label == "person" and each.track_id}
print(len(people), "people")
