foreach name : [
  '__init__.py',
  'command.py',
  'connection.py',
  'job.py',
  'job_files.py',
  'kafka.py',
  'metrics.py',
  'output_folder.py',
  'pool.py',
  'record.py',
  'videos.py',
  'worker.py',
]
  python_package += import('fs').copyfile(name,
    install: get_option('wheel'), install_dir: python.get_install_dir() / 'clnn/cluster')
endforeach
