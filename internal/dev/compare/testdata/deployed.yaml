# Which folders go to which cluster, for TestPlanted. The labels are model-labelled, from each repository's Flux or Argo CD
# definitions and before dibs was run on it. The order of the folders decides the pairs.

# Flux. kubernetes/flux/cluster/ks.yaml applies kubernetes/apps, which has a ks.yaml for each application.
- repository: ahgraber/homelab-gitops-k3s
  commit: f5ebeb5bd77df0afc5fb07863b6a06735344ccb1
  clusters:
    - name: home
      folders:
        - kubernetes/apps/blog/hugo/rbac
        - kubernetes/apps/blog/hugo/app
        - kubernetes/apps/database/pgadmin/app
        - kubernetes/apps/default/cyberchef/app
        - kubernetes/apps/kube-system/snapshot-controller/app
        - kubernetes/apps/network/external-services/services
        - kubernetes/apps/observability/victoria-logs/app
        - kubernetes/apps/security/authelia/app
        - kubernetes/apps/database/cloudnative-pg/operator

# Argo CD. Two charts of Applications, infrastructure/infrastructure and services/services, have one destination.
- repository: BinaryMan32/argocd
  commit: db68229bd4b9764b22f5242f647758c3ef6fdbac
  clusters:
    - name: in-cluster
      folders:
        - infrastructure/rbac
        - infrastructure/lldap
        - infrastructure/metallb
        - infrastructure/cert-manager
        - services/tududi
        - services/home-assistant
        - services/media/radarr
        - infrastructure/longhorn-storage-class
        - services/iperf3

# Flux. Each folder of gitops/clusters is a cluster.
- repository: bokristoffersson/homelab-k12n-gitops
  commit: 42f2cddb08d39eaccf1c5ad7e5489de28a26c7b3
  clusters:
    - name: homelab
      folders:
        - gitops/apps/homelab/monitoring
        - gitops/apps/homelab/redpanda-v2
        - gitops/infrastructure/controllers
        - gitops/apps/homelab/pihole
        - gitops/apps/homelab/timescaledb
        - gitops/infrastructure/storage
        - gitops/apps/homelab/grafana
    - name: local
      folders:
        - gitops/apps/local/monitoring
        - gitops/apps/local/redpanda-v2
        - gitops/infrastructure/controllers-local

# Argo CD. Terraform applies argocd/local-management, whose Applications lead to three API servers.
- repository: huseyindeniz/gitops-lab
  commit: 9d539746fcbf244080ac6a01c72bad183561363f
  clusters:
    - name: management
      folders:
        - argocd/raw-manifests/local-management/metallb
        - argocd/raw-manifests/local-management/istio
        - argocd/raw-manifests/local-management/sample-dotnet/production
        - argocd/raw-manifests/local-management/sample-dotnet/staging
    - name: staging
      folders:
        - argocd/raw-manifests/local-staging/metallb
        - argocd/raw-manifests/local-staging/minio
        - argocd/raw-manifests/local-staging/monitoring/loki
        - argocd/raw-manifests/local-staging/triton
    - name: production
      folders:
        - argocd/raw-manifests/local-production/metallb
        - argocd/raw-manifests/local-production/istio
        - argocd/raw-manifests/local-production/monitoring/tempo

# Argo CD. infrastructure/controllers/argocd/apps has Applications, and ApplicationSets with Git generators.
- repository: mitchross/talos-argocd-proxmox
  commit: 38e5c2f87d13d8b5037bd9f999195fa97956a8f3
  clusters:
    - name: in-cluster
      folders:
        - infrastructure/controllers/kopiur
        - infrastructure/networking/gateway
        - infrastructure/database/redis/redis-instance
        - monitoring/dozzle
        - my-apps/ai/open-webui
        - my-apps/media/jellyfin
        - my-apps/utility/it-tools
        - infrastructure/storage/local-storage
        - infrastructure/controllers/cert-manager

# Argo CD. scripts/bring-up.sh applies the Applications of dev and of staging to one cluster.
- repository: team-project-final/synapse-gitops
  commit: 8694d71ad3c8a087d085d8b853963a22c350e0a7
  clusters:
    - name: in-cluster
      folders:
        - apps/platform-svc/overlays/dev
        - apps/gateway/overlays/dev
        - apps/elasticsearch/overlays/dev
        - apps/frontend/overlays/dev
        - apps/frontend/overlays/staging
        - apps/knowledge-svc/overlays/staging
        - apps/learning-ai/overlays/staging
        - apps/learning-card/overlays/dev
        - apps/schema-registry/overlays/dev

# Flux. Each folder of clusters is a cluster.
- repository: wahooli/gitops-repo
  commit: e42e0ee9b24ba2779a84f64b235b0e983c8f7276
  clusters:
    - name: nas
      folders:
        - apps/nas
        - infrastructure/logging/nas
        - infrastructure/core/nas
        - infrastructure/internal-dns/nas
    - name: tpi-1
      folders:
        - apps/tpi-1
        - infrastructure/platform/tpi-1
        - infrastructure/ci-excluded/tpi-1
        - infrastructure/kube-dns/tpi-1
    - name: livingroom-pi
      folders:
        - apps/livingroom-pi
        - infrastructure/monitoring/livingroom-pi
        - infrastructure/logging/livingroom-pi

# Flux. It syncs an OCI artifact of the folder kubernetes, which an ArtifactGenerator splits into one for each application.
- repository: xunholy/k8s-gitops
  commit: c56dc9de4d92391db64e0f1be6b54308107d50d0
  clusters:
    - name: cluster-00
      folders:
        - kubernetes/apps/base/ai-system/open-webui/app
        - kubernetes/apps/base/external-secrets/external-secrets/app
        - kubernetes/apps/base/game-servers/cmangos-ptr/app
        - kubernetes/apps/base/home-system/jellyseerr/app
        - kubernetes/apps/base/home-system/recyclarr/app
        - kubernetes/apps/base/kube-system/spegel/app
        - kubernetes/apps/base/network-system/envoy-gateway/app
        - kubernetes/apps/base/observability/blackbox-exporter/app
        - kubernetes/apps/base/rook-ceph/rook-ceph/cluster
