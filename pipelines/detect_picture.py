"""Prints what a detector finds in a picture: detect_picture.py MODEL PICTURE. It needs Pillow."""

import sys

from PIL import Image, ImageOps

import clnn

model = clnn.Model(sys.argv[1])
picture = ImageOps.exif_transpose(Image.open(sys.argv[2]))
for found in model(picture).objects:
    print(f"{found.label} {found.confidence:.2f} at {found.box.x:.0f},{found.box.y:.0f}")
