# All that `sandbox --engine kubernetes` needs in a namespace. docs/remote.md explains it.
#
#   kubectl apply --namespace agents --filename deploy/kubernetes.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: sandbox-no-network
spec:
  podSelector:
    matchLabels:
      sandbox.network: none
  policyTypes: [Ingress, Egress]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: sandbox
rules:
  - apiGroups: [""]
    resources: [pods]
    verbs: [create, get, list, delete]
  # A WebSocket needs get, and since Kubernetes 1.35 create as well.
  - apiGroups: [""]
    resources: [pods/exec]
    verbs: [create, get]
  - apiGroups: [networking.k8s.io]
    resources: [networkpolicies]
    verbs: [list]
  # Only for a profile with a volume_size.
  - apiGroups: [""]
    resources: [persistentvolumeclaims]
    verbs: [create, list, delete]
---
# For a sandbox command that itself runs in a pod. No session's pod gets this account.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: sandbox
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: sandbox
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: sandbox
subjects:
  - kind: ServiceAccount
    name: sandbox
