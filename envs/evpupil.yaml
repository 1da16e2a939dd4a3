# The one environment of all rules, for `snakemake --sdm conda`, at the pins of requirements.txt.
# It holds only dependencies: jobs use the copy of evpupil that started the workflow.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - pip
  - pip:
      - dv-processing==2.1.1
      - h5py==3.16.0
      - hdf5plugin==7.1.0
      - jinja2==3.1.6
      - matplotlib==3.11.2
      - networkx==3.7
      - numba==0.68.1
      - numpy==2.5.5
      - onnx==1.24.0
      - onnxruntime==1.32.0
      - opencv-python-headless==5.1.0.95
      - pandas==3.1.2
      - psutil==7.2.2
      - pyarrow==27.0.0
      - pydantic==2.14.4
      - safetensors==0.8.0
      - scipy==1.18.1
      - segmentation-models-pytorch==0.6.0
      - snakemake==9.27.2
      - timm==1.1.0
      - torch==2.16.0
      - torchvision==0.29.2
      - tqdm==4.70.2
      - typer==0.37.1
