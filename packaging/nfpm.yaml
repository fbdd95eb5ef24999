# build.sh runs nfpm on this, in a directory that holds the files as they are installed.
name: phased
arch: ${GOARCH}
version: ${VERSION}
version_schema: none
release: "1"
section: admin
maintainer: The phased authors <phased@example.org>
license: MIT
description: |-
  detector of phases in running programs
  Samples the branches of running programs through perf events and eBPF, and
  tells when one changes what it is doing, what it does now, whether it has done
  that before and what comes next. The service sends these events to the journal
  and to a socket, and can run tuning commands when a phase begins or ends.
contents:
  - {src: usr/bin/phased, dst: /usr/bin/phased}
  - {src: etc/phased/phased.yaml, dst: /etc/phased/phased.yaml, type: config|noreplace}
  - {dst: /etc/phased, type: dir}
  - {src: usr/lib/sysusers.d/phased.conf, dst: /usr/lib/sysusers.d/phased.conf}
  - {src: usr/lib/systemd/system/phased.service, dst: /usr/lib/systemd/system/phased.service}
  - {src: usr/lib/systemd/system/phased.service.d, dst: /usr/lib/systemd/system/phased.service.d, packager: deb}
  - {src: usr/share/doc/phased, dst: /usr/share/doc/phased, type: tree}
  - {src: usr/share/man/man1, dst: /usr/share/man/man1}
  - {src: usr/share/bash-completion/completions/phased, dst: /usr/share/bash-completion/completions/phased}
  - {src: usr/share/fish/vendor_completions.d/phased.fish, dst: /usr/share/fish/vendor_completions.d/phased.fish}
  - {src: usr/share/zsh/site-functions/_phased, dst: /usr/share/zsh/vendor-completions/_phased, packager: deb}
  - {src: usr/share/zsh/site-functions/_phased, dst: /usr/share/zsh/site-functions/_phased, packager: rpm}
  - {src: packaging/lintian-overrides, dst: /usr/share/lintian/overrides/phased, packager: deb}
  - {src: changelog.gz, dst: /usr/share/doc/phased/changelog.Debian.gz, packager: deb}
rpm:
  buildhost: localhost
overrides:
  deb:
    depends: [systemd | systemd-standalone-sysusers | systemd-sysusers]
    scripts:
      postinstall: packaging/deb/postinst
      preremove: packaging/deb/prerm
      postremove: packaging/deb/postrm
  rpm:
    depends: [/usr/bin/systemd-sysusers]
    scripts:
      postinstall: packaging/rpm/post
      preremove: packaging/rpm/preun
      postremove: packaging/rpm/postun
