apiVersion: 1
providers:
  - name: fptload
    type: file
    options:
      path: /dashboards
