name: tubula
display_name: Tubula
contributions:
  commands:
    - id: tubula.reader
      title: Open a scan or a result folder
      python_name: tubula.view._reader:get_reader
    - id: tubula.panel
      title: Find and measure vessels
      python_name: tubula.view._panel:Panel
  readers:
    - command: tubula.reader
      accepts_directories: true
      # With "*", for DICOM files of any name, napari would ask which reader to take for every file there is.
      filename_patterns:
        ["*.dcm", "*.ima", "*.nii", "*.nii.gz", "*.nrrd", "*.nhdr", "*.mha", "*.mhd", "*.tif", "*.tiff",
         "*.png", "*.jpg", "*.jpeg", "*.bmp", "*.gif", "*.pbm", "*.pgm", "*.ppm", "*.pnm", "*graph.json"]
  widgets:
    - command: tubula.panel
      display_name: Vessels
