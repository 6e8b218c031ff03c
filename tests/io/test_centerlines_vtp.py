"""VTK reads the file that graph_io_test.cpp holds the writer to."""

from pathlib import Path

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader


def test_vtk_reads_the_centerlines(capfd):
    reader = vtkXMLPolyDataReader()
    reader.SetFileName(str(Path(__file__).with_name("lollipop.vtp")))
    reader.Update()
    assert capfd.readouterr().err == ""
    lines = reader.GetOutput()

    def polyline(cell):
        return vtk_to_numpy(lines.GetCell(cell).GetPoints().GetData()).tolist()

    z = 0.000125
    assert lines.GetNumberOfLines() == 2
    assert polyline(0) == [[-3, -4, z], [-3, 0, z], [0, 0, z]]
    assert polyline(1) == [[0, 0, z], [3, 0, z], [3, 4, z], [0, 0, z]]
    assert vtk_to_numpy(lines.GetPointData().GetArray("radius")).tolist() == [1] * 3 + [0.25] * 4
    assert vtk_to_numpy(lines.GetCellData().GetArray("branch_id")).tolist() == [0, 1]
    assert lines.GetFieldData().GetAbstractArray("SPACE").GetValue(0) == "LPS"
    assert lines.GetFieldData().GetAbstractArray("units").GetValue(0) == "mm"
