#!/usr/bin/env bash
# Kubernetes' API server with its etcd and kubectl, to which the manifests are applied.
set -euo pipefail
prefix=/opt/kubernetes

[ -x $prefix/bin/kube-apiserver ] ||
  micromamba create -q -y -p $prefix -c conda-forge kubernetes-server=1.34 kubernetes-client=1.34 etcd
ln -sf $prefix/bin/{kube-apiserver,kubectl,etcd} /usr/local/bin/
