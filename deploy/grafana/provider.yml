apiVersion: 1
providers:
  - {name: showsay, type: file, options: {path: /etc/showsay}}
