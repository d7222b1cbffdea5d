"""Files of molecules, read as they are: no unit, column meaning or check is applied here."""
