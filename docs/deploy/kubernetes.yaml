# kubectl create secret generic worldtick --from-literal=token=$(openssl rand -hex 32)
# kubectl apply -f kubernetes.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: worldtick
spec:
  selector:
    matchLabels: {app: worldtick}
  strategy:
    # A new pod loads its model before an old one drains, so an update needs one spare GPU.
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  progressDeadlineSeconds: 2400
  template:
    metadata:
      labels: {app: worldtick}
    spec:
      # Longer than the preStop sleep, drain_timeout and shutdown_timeout together.
      terminationGracePeriodSeconds: 330
      # These would be variables that begin with WORLDTICK_, as settings do.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: {type: RuntimeDefault}
      tolerations:
        - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}
      containers:
        - name: worldtick
          image: registry.example.com/my-model:1
          env:
            - {name: WORLDTICK_TOKEN_FILE, value: /run/secrets/worldtick/token}
            - {name: WORLDTICK_ALLOWED_HOSTS, value: play.example.com}
            # The range of your ingress controller's pods.
            - {name: WORLDTICK_TRUSTED_PROXIES, value: 10.0.0.0/8}
            - {name: WORLDTICK_MAX_SESSIONS, value: "2"}
            - {name: WORLDTICK_MAX_WAITING, value: "20"}
            - {name: WORLDTICK_MAX_CONNECTIONS, value: "512"}
            # A session that has begun can then always finish.
            - {name: WORLDTICK_TIME_LIMIT, value: 5m}
            - {name: WORLDTICK_DRAIN_TIMEOUT, value: 5m}
            - {name: WORLDTICK_LOG_FORMAT, value: json}
          ports:
            - {name: http, containerPort: 8080}
          resources:
            requests: {cpu: "4", memory: 32Gi}
            limits: {memory: 32Gi, nvidia.com/gpu: 1}
          # /healthz passes while the model loads, so it needs no startup probe.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
          # A full pod stays in the Service, or nobody could join its line.
          readinessProbe:
            httpGet: {path: "/readyz?full=ok", port: http}
            periodSeconds: 2
            timeoutSeconds: 2
          lifecycle:
            # The ingress needs a moment to stop sending visitors here.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: token, mountPath: /run/secrets/worldtick, readOnly: true}
            - {name: shm, mountPath: /dev/shm}
            - {name: cache, mountPath: /home/app/.cache}
      volumes:
        - name: token
          secret: {secretName: worldtick}
        # NCCL needs more than the usual 64 MB.
        - name: shm
          emptyDir: {medium: Memory, sizeLimit: 2Gi}
        # A persistent volume would save each new pod its download and compilation.
        - name: cache
          emptyDir: {}
---
apiVersion: v1
kind: Service
metadata:
  name: worldtick
  labels: {app: worldtick}
spec:
  selector: {app: worldtick}
  # Each pod has its own line and worlds. Turn on your ingress's session affinity too.
  sessionAffinity: ClientIP
  ports:
    - {name: http, port: 80, targetPort: http}
---
# The metrics come from Prometheus, which scrapes /metrics with the token, through prometheus-adapter.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: worldtick
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: worldtick}
  minReplicas: 1
  maxReplicas: 8
  metrics:
    # Add pods while more than two wait at each.
    - type: Pods
      pods:
        metric: {name: worldtick_sessions_waiting}
        target: {type: AverageValue, averageValue: "2"}
    # Keep those that players need when the line is empty. The value is max_sessions.
    - type: Pods
      pods:
        metric: {name: worldtick_sessions_active}
        target: {type: AverageValue, averageValue: "2"}
  behavior:
    scaleUp:
      policies: [{type: Pods, value: 2, periodSeconds: 120}]
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{type: Pods, value: 1, periodSeconds: 300}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: worldtick
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: worldtick}
