# What `edge-train fit` does unless told otherwise. A recipe of your own needs only what differs.
method: classifier
network:
  name: slim
augmentation:
  protocol: field
