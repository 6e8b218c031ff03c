"""What `Analysis.save_dicom` and `tubula dicom` do. It needs the extra `dicom`, which is highdicom."""
