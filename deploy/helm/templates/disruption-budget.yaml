apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "herdless.selector" . | nindent 6 }}
