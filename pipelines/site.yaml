# A shop with two cameras: clnn serve site.yaml
# The models lie beside this file, and the cameras' password is in the environment.

model: yolox_nano.onnx
detect:
  classes: [person]
count:
  evaluation-point: bottom-center
stages:
  - detect: yunet.onnx
blur: [face]

cameras:
  door:
    uri: rtsp://viewer:${CAMERA_PASSWORD}@192.0.2.21/live
    tripwires:
      - {id: entrance, points: [[0.1, 0.6], [0.9, 0.6]]}
  till:
    uri: rtsp://viewer:${CAMERA_PASSWORD}@192.0.2.22/live
    zones:
      - id: queue
        points: [[0.4, 0.3], [0.9, 0.3], [0.9, 0.9], [0.4, 0.9]]
        max-objects: 4

publish:
  - {file-path: events.csv, format: csv}
