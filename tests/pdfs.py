"""Small PDFs for tests."""

import io

from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject


def pdf(*pages, password=None):
    """Each page is a list of lines."""
    writer, file = PdfWriter(), io.BytesIO()
    for lines in pages:
        page, content = writer.add_blank_page(595, 842), StreamObject()
        font = _dictionary(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
        page[NameObject("/Resources")] = _dictionary(Font=_dictionary(F1=font))
        content.set_data(f"BT /F1 11 Tf 14 TL 50 800 Td {' '.join(f'({line}) Tj T*' for line in lines)} ET".encode())
        page.replace_contents(content)
    if password:
        writer.encrypt(password, algorithm="RC4-128")
    writer.write(file)
    return file.getvalue()


def _dictionary(**entries):
    return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})
