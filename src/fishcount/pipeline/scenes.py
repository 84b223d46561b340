"""The pictures that a chunk's background is made from. Darkness and other places must not be mixed into it."""

from collections.abc import Callable

from fishcount.geometry import Array, Picture
from fishcount.video.decode import Frame
from fishcount.video.thumbnails import ThumbnailSettings, grey_thumbnail, is_dark, same_scene

_FEWEST_PICTURES = 3
"""Of a place. Fewer that look alike are a fish at the lens, or a camera on the move."""


class Scenes:
    """`pictures` has those of each place that the camera shows around a chunk; usually there is one."""

    def __init__(self, sample: Callable[[int], list[Picture]], count: int, settings: ThumbnailSettings) -> None:
        """`sample` gives up to so many pictures, spread over the minutes around the chunk."""
        self._settings = settings
        self._current, self._second = 0, -1
        pictures = sample(count)
        places = self._by_place(pictures)
        if len(places) > 1 or (places and 3 * len(places[0]) < 2 * len(pictures)):
            places = [place[:: -(-len(place) // count)] for place in self._by_place(sample(3 * count))] or places
        elif pictures:
            places = [[picture for picture in pictures if not is_dark(grey_thumbnail(picture), settings)] or pictures]
        self.pictures = places
        self._views = [grey_thumbnail(place[len(place) // 2]) for place in places]

    def scene_of(self, frame: Frame) -> int:
        """The place that a frame shows, looked at once a second. One that shows none keeps that of the frame before."""
        if len(self.pictures) > 1 and int(frame.time_s) != self._second:
            self._second, thumbnail = int(frame.time_s), grey_thumbnail(frame.picture)
            places = (self._current, *range(len(self._views)))
            self._current = next(
                (n for n in places if same_scene(self._views[n], thumbnail, self._settings)), self._current
            )
        return self._current

    def _by_place(self, pictures: list[Picture]) -> list[list[Picture]]:
        places: list[list[tuple[Picture, Array]]] = []
        for picture in pictures:
            if not is_dark(thumbnail := grey_thumbnail(picture), self._settings):
                home = next((place for place in places if same_scene(place[-1][1], thumbnail, self._settings)), None)
                if home is None:
                    places.append(home := [])
                home.append((picture, thumbnail))
        return [[picture for picture, _ in place] for place in places if len(place) >= _FEWEST_PICTURES]
