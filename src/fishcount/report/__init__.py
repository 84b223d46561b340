"""What a survey shows without fishcount: its CSV tables, and `report.html`."""
