"""The pictures of one analysis: a slice three ways, and for a volume the other two planes."""

from typing import NamedTuple

import streamlit as st

from tumorsense.app.markup import show
from tumorsense.core.analysis import Analysis
from tumorsense.core.study import Study, Voxel
from tumorsense.core.upright import PLANES, Upright
from tumorsense.core.view import Edges
from tumorsense.writers.overlay import OPACITY, Panels, Picture, draw_panels, grey_window

_STORED_AXES = ("Slice", "Row", "Column")
_LESION_BUTTONS = 5


class Frame(NamedTuple):
    """A picture with its caption, and its orientation letters if they are known."""

    caption: str
    picture: Picture
    edges: Edges | None


def show_scan(analysis: Analysis, key: str) -> float:
    """Show the pictures with their controls, and return the chosen opacity.

    Args:
        analysis: What to show.
        key: Tells this scan's sliders from another's, so that each opens at its own key slice.
    """
    if analysis.scan.refusal:  # Its header sufficed, so it was never decoded.
        return OPACITY
    with st.container():
        opacity = _choose_opacity(analysis) if analysis.maps else OPACITY
    if analysis.study:
        _VolumeViewer(analysis, analysis.study, opacity, key).show()
        return opacity
    view = analysis.view()
    panels = draw_panels(view.pixels, view.heatmap, view.mask, opacity=opacity)
    show("frames", _frames(analysis, panels, view.edges))
    if analysis.lesions:
        show("lesions", analysis)
    return opacity


class _VolumeViewer:
    """Three planes through one voxel, whose place in the file the sliders hold."""

    def __init__(self, analysis: Analysis, study: Study, opacity: float, key: str) -> None:
        self._analysis, self._study, self._opacity = analysis, study, opacity
        self._stored_axis = Upright.of(analysis.scan.affine).order
        self._window = grey_window(analysis.scan.pixels)
        self._keys = [f"{key}-{stored}" for stored in range(3)]
        # Streamlit forgets a slider that has left the page, and an axis of one slice has none.
        for name, index in zip(self._keys, study.key_voxel, strict=True):
            st.session_state.setdefault(name, index)

    def show(self) -> None:
        planes = self._study.planes
        main = PLANES.index(planes[0]) if planes else self._stored_axis.index(0)
        show("frames", _frames(self._analysis, *self._draw(main)))
        self._slider(main)
        *columns, facts = st.columns(3)
        for column, axis in zip(columns, sorted({0, 1, 2} - {main}), strict=True):
            panels, edges = self._draw(axis)
            traced = (panels.outline != panels.original).any(axis=2)
            panels.heatmap[traced] = panels.outline[traced]
            with column:
                show("frames", [Frame(self._name(axis), panels.heatmap, edges)])
                self._slider(axis)
        with facts:
            show("lesions", self._analysis)
            self._shortcuts()

    def _name(self, axis: int) -> str:
        known = self._analysis.scan.affine is not None
        return f"{PLANES[axis].title()} slice" if known else _STORED_AXES[axis]

    def _voxel(self) -> Voxel:
        index, row, column = (st.session_state[name] for name in self._keys)
        return index, row, column

    def _go_to(self, voxel: Voxel) -> None:
        st.session_state.update(dict(zip(self._keys, voxel, strict=True)))

    def _draw(self, axis: int) -> tuple[Panels, Edges | None]:
        view = self._analysis.view(axis, self._voxel())
        maps = view.pixels, view.heatmap, view.mask
        return draw_panels(*maps, opacity=self._opacity, window=self._window), view.edges

    def _slider(self, axis: int) -> None:
        stored = self._stored_axis[axis]
        if (length := self._analysis.scan.pixels.shape[stored]) > 1:
            st.slider(self._name(axis), 0, length - 1, key=self._keys[stored])
            if stored == 0:
                show("scores", self._study.slice_scores, self._voxel()[0])

    def _shortcuts(self) -> None:
        lesions = self._study.lesions[:_LESION_BUTTONS] if self._study.lesions[1:] else ()
        places = {f"Lesion {number}": lesion.voxel for number, lesion in enumerate(lesions, 1)}
        with st.container(horizontal=True):
            for label, voxel in {"Key slice": self._study.key_voxel, **places}.items():
                st.button(label, icon=":material/my_location:", on_click=self._go_to, args=[voxel])


def _choose_opacity(analysis: Analysis) -> float:
    legend, control = st.columns([2, 1], vertical_alignment="center")
    with legend:
        show("legend", analysis.outlines)
    percent = control.slider(
        "Grad-CAM opacity",
        max_value=100,
        value=round(100 * OPACITY),
        step=5,
        format="%d%%",
        key="opacity",
        persist_state="session",
    )
    return percent / 100


def _frames(analysis: Analysis, panels: Panels, edges: Edges | None) -> list[Frame]:
    """Caption the panels that say something: a refused scan has only itself to show."""
    frames = [Frame("Scan", panels.original, edges)]
    if analysis.label:
        none = "" if analysis.maps else ": nothing to mark"
        frames.append(Frame(f"Grad-CAM{none}", panels.heatmap, edges))
        if analysis.outlines:
            frames.append(Frame(f"Tumour outline{none}", panels.outline, edges))
    return frames
