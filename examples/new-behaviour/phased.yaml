# Save a report of the minute that led up to each behaviour never seen before.
# Install save-report.sh in /etc/phased. The reports go to /var/lib/phased/reports.
history: 500MB

targets:
  - name: cache
    match: {unit: redis-server}

rules:
  - when: {new: true}
    run: [sh, /etc/phased/save-report.sh, /var/lib/phased, 20] # the state_dir, and how many reports to keep
