# packaging/build stages the files and defines the nodevet_* macros.

# rpm 4.11, on RHEL 7, reads neither zstd nor anything newer.
%global _binary_payload w9.gzdio
%global _binary_filedigest_algorithm 8
# The binary is stripped already, and may be for another architecture.
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _build_name_fmt %%{NAME}-%%{VERSION}-%%{RELEASE}.%%{ARCH}.rpm
%global _buildhost nodevet.invalid
%global use_source_date_epoch_as_buildtime 1
%global clamp_mtime_to_source_date_epoch 1

Name: nodevet
Version: %{nodevet_version}
Release: %{nodevet_revision}
Summary: %{nodevet_summary}
License: Apache-2.0
Group: System/Monitoring
Requires(post): coreutils
Requires(preun): coreutils

%description
%{nodevet_description}

%install
cp -rT %{staged} %{buildroot}
mkdir -p %{buildroot}/etc/nodevet/config.d %{buildroot}/usr/share/licenses/nodevet
mv %{buildroot}/usr/share/doc/nodevet/*LICENSE* %{buildroot}/usr/share/licenses/nodevet

# The scripts are spelled out: the systemd macros of a newer distribution call helpers that RHEL 7 lacks.
%post
# systemd 219 has no StateDirectory=. Under rpm-ostree this fails, and that setting does it.
mkdir -p -m 0700 /var/lib/nodevet 2>/dev/null || :
journalctl --update-catalog >/dev/null 2>&1 || :
if [ "$1" -eq 1 ]; then
  systemctl preset nodevet.service >/dev/null 2>&1 || :
fi

%preun
if [ "$1" -eq 0 ]; then
  # The daemon stops first, or it would publish its conditions again.
  systemctl --no-reload disable nodevet.service >/dev/null 2>&1 || :
  systemctl stop nodevet.service >/dev/null 2>&1 || :
  timeout -s KILL 20 /usr/bin/nodevet remove-conditions ||
    echo "nodevet: any conditions of its own are still on the Node" >&2
fi

%postun
systemctl daemon-reload >/dev/null 2>&1 || :
if [ "$1" -eq 0 ]; then
  journalctl --update-catalog >/dev/null 2>&1 || :
else
  systemctl try-restart nodevet.service >/dev/null 2>&1 || :
fi

%files
/usr/bin/nodevet
/usr/lib/systemd/system/nodevet.service
/usr/lib/systemd/catalog/nodevet.catalog
/usr/share/bash-completion
/usr/share/fish
/usr/share/zsh
%doc /usr/share/man/man1/*
%doc /usr/share/doc/nodevet
%license /usr/share/licenses/nodevet
%dir /etc/nodevet
%dir /etc/nodevet/config.d
%config(noreplace) /etc/nodevet/config.toml

%changelog
* %{nodevet_date} %{packager} - %{version}-%{release}
- Package nodevet %{version}.
