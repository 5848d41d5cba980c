"""Excel files for tests."""

import io

import openpyxl


def workbook(*rows, merged=(), **other_sheets):
    """The bytes of a workbook with `rows` on Sheet1."""
    book = openpyxl.Workbook()
    book.active.title = "Sheet1"
    for title, sheet_rows in {"Sheet1": rows, **other_sheets}.items():
        sheet = book[title] if title in book else book.create_sheet(title)
        for row in sheet_rows:
            sheet.append(row)
    for cells in merged:
        book.active.merge_cells(cells)
    return saved(book)


def saved(book):
    stream = io.BytesIO()
    book.save(stream)
    return stream.getvalue()
