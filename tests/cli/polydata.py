"""Surfaces and centerlines, as VTK reads them."""

from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOGeometry import vtkSTLReader
from vtkmodules.vtkIOPLY import vtkPLYReader
from vtkmodules.vtkIOXML import vtkXMLPolyDataReader


def read_polydata(name):
    reader = {"stl": vtkSTLReader, "ply": vtkPLYReader, "vtp": vtkXMLPolyDataReader}[name[-3:].lower()]()
    reader.SetFileName(name)
    reader.Update()
    assert reader.GetErrorCode() == 0
    return reader.GetOutput()


def points_of(polydata):
    return vtk_to_numpy(polydata.GetPoints().GetData()).astype(float)


def text_field(polydata, name):
    return polydata.GetFieldData().GetAbstractArray(name).GetValue(0)
