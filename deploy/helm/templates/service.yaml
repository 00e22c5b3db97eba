apiVersion: v1
kind: Service
metadata:
  {{- include "herdless.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "herdless.selector" . | nindent 4 }}
  ports:
    - {name: http, port: 6066, targetPort: http}
