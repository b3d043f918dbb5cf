# shellcheck shell=bash disable=SC2154 # The variables are those of ./build, which sources this.
# The parts of a release that go to a cluster: the image, the chart and kubectl's plugin.

# libraries ARCH BINARY: the paths of the loader and the libraries that the binary needs.
libraries() {
  if [[ $ready ]]; then
    ldd "$2" | grep -oP '/\S+(?= \()'
    return
  fi
  # The newest glibc there that runs on every x86-64 processor.
  conda_environment sysroots sysroot_linux-{64,aarch64}=2.28
  { readelf --dynamic "$2" | grep -oP 'NEEDED.*\[\K[^]]+' && basename "$(loader "$2")"; } | sort -u |
    sed "s|^|$cache/sysroots/$1-conda-linux-gnu/sysroot/lib64/|"
}

loader() { readelf --program-headers "$1" | grep -oP 'interpreter: \K[^]]+'; }

# The image holds nodevet and the C library, and no shell.
build_image() {
  local binary arch root roots=()
  for binary in "$work"/bin/*; do
    arch=${binary##*/} root=$work/image-${binary##*/}
    install -Dm755 "$binary" "$root/usr/bin/nodevet"
    libraries "$arch" "$binary" | xargs install -Dm755 -t "$root/usr/lib"
    ln -s usr/lib "$root/lib" && ln -s usr/lib "$root/lib64"
    install -Dm644 -t "$root/usr/share/doc/nodevet" "$work"/common/share/doc/nodevet/*LICENSE*
    echo "The files in /usr/lib are the GNU C Library's, unchanged, under the GNU LGPL 2.1 or later." \
      "Its source is at https://www.gnu.org/software/libc/." >"$root/usr/share/doc/nodevet/GLIBC"
    roots+=("$(go_arch "$arch")=$root")
  done
  "$here/image" "$work/out/nodevet-$semver-image.tar" "localhost/nodevet:$semver" "${roots[@]}"
}

build_chart() {
  local chart=$work/chart/nodevet
  mkdir "$work/chart" && cp -rL "$here/helm/nodevet" "$chart"
  sed -Ei "/^#/d; s/^(version|appVersion):.*/\\1: $semver/" "$chart/Chart.yaml"
  helm lint --quiet --strict "$chart"
  same_tar -C "$work/chart" nodevet | gzip -9n >"$work/out/nodevet-$semver.tgz"
  {
    echo 'apiVersion: v1
kind: Namespace
metadata: {name: nodevet, labels: {pod-security.kubernetes.io/enforce: privileged}}'
    helm template nodevet "$chart" --namespace nodevet
  } >"$work/out/nodevet-$semver-manifests.yaml"
}

# The plugin is the same program under another name.
build_plugin() {
  local binary name manifest=$work/out/nodevet-krew.yaml
  cat >"$manifest" <<END
apiVersion: krew.googlecontainertools.github.com/v1alpha2
kind: Plugin
metadata:
  name: nodevet
spec:
  version: v$semver
  shortDescription: Tell which nodes will not survive a reboot
  description: Checks each node from a short-lived pod, and gives one answer for the cluster.
  caveats: Push nodevet's image to a registry of your own, and name it with --image.
  platforms:
END
  for binary in "$work"/bin/*; do
    name=kubectl-nodevet-$semver-${binary##*/}-linux
    install -Dm755 "$binary" "$work/$name/kubectl-nodevet"
    cp "$work"/common/share/doc/nodevet/*LICENSE* "$work/$name"
    same_tar -C "$work/$name" kubectl-nodevet LICENSE THIRD-PARTY-LICENSES | gzip -9n >"$work/out/$name.tgz"
    cat >>"$manifest" <<END
    - selector: {matchLabels: {os: linux, arch: $(go_arch "${binary##*/}")}}
      uri: $url/$name.tgz
      sha256: "$(sha256sum <"$work/out/$name.tgz" | cut -c1-64)"
      bin: kubectl-nodevet
END
  done
}
