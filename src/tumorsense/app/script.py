"""What Streamlit runs for `tumorsense app`."""

import streamlit as st

from tumorsense.app.page import show_page
from tumorsense.app.routes import lifespan, routes

app = st.App(show_page, routes=routes(), lifespan=lifespan)
