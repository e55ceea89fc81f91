"""Draw the background and the sheet of sprites for `tiny`."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from tiny_network import ASSETS
from tiny_picture import BALLS, BURSTS, GEM, HEIGHT, PADDLES, SIDES, STAR, WIDTH, Box, star_centre

Floats = NDArray[np.float64]

AMBER, ICE, ROSE, GOLD = (255, 166, 77), (130, 226, 255), (255, 110, 180), (255, 226, 140)
WHITE, INK = (255, 255, 255), (24, 20, 56)


class Canvas:
    """Paints shapes that are given as distances from their edges, negative inside."""

    def __init__(self, width: int, height: int) -> None:
        self.y, self.x = np.mgrid[:height, :width] + 0.5
        self.x, self.y = self.x - width / 2, self.y - height / 2
        self.premultiplied = np.zeros((height, width, 4))

    def wash(self, colour: ArrayLike, alpha: Floats) -> None:
        cover = alpha.clip(0, 1)[..., None]
        self.premultiplied *= 1 - cover
        self.premultiplied[..., :3] += np.asarray(colour) * cover
        self.premultiplied[..., 3:] += cover

    def fill(self, colour: ArrayLike, distance: Floats, opacity: float = 1) -> None:
        self.wash(colour, (0.5 - distance).clip(0, 1) * opacity)

    def glow(self, colour: ArrayLike, distance: Floats, reach: float, opacity: float) -> None:
        self.wash(colour, (1 - distance / reach).clip(0, 1) ** 2 * opacity)

    def disc(self, radius: float, x: float = 0, y: float = 0) -> Floats:
        return np.asarray(np.hypot(self.x - x, self.y - y) - radius)

    def capsule(self, half_length: float, radius: float) -> Floats:
        across = (abs(self.x) - half_length + radius).clip(0)
        return np.asarray(np.hypot(across, self.y) - radius)

    def sparkle(self, radius: float, x: float = 0, y: float = 0) -> Floats:
        reach = (abs(self.x - x) ** 0.6 + abs(self.y - y) ** 0.6) ** (1 / 0.6)
        return np.asarray((reach - radius) / 1.5)

    def image(self) -> Image.Image:
        alpha = self.premultiplied[..., 3:]
        pixels = np.dstack([self.premultiplied[..., :3] / alpha.clip(1e-6), alpha * 255])
        return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def background() -> Image.Image:
    sky = Canvas(WIDTH, HEIGHT)
    stops = np.array([(10, 10, 36), (30, 24, 78), (92, 48, 116), (196, 96, 116)])
    shades = [np.interp(sky.y, [-240, -60, 70, 170], channel) for channel in stops.T]
    sky.wash(np.dstack(shades), np.ones_like(sky.y))
    for x, y, brightness in np.random.default_rng(1).random((110, 3)):
        star = sky.disc(0.4 + brightness * 0.7, (x - 0.5) * WIDTH, y * 290 - 240)
        sky.fill(WHITE, star, 0.15 + 0.5 * brightness * (1 - y))
    for number, colour in enumerate([(74, 44, 104), (46, 32, 82), (24, 20, 56)]):
        waves = [np.sin(sky.x * 0.008 * 2.1**i + 2.3 * number * (i + 1)) / 2**i for i in range(4)]
        sky.fill(colour, 105 + 34 * number + (24 - 6 * number) * sum(waves) - sky.y)
    sky.fill((8, 7, 26), sky.y + 208, 0.85)
    sky.fill((110, 100, 190), abs(sky.y + 208) - 0.75)
    for point in range(10):
        x, y = star_centre(point)
        sky.fill(WHITE, sky.sparkle(15, x - WIDTH / 2, y - HEIGHT / 2), 0.14)
    return sky.image().convert("RGB")


def side(canvas: Canvas, portal: bool) -> None:
    canvas.fill(INK, abs(canvas.x) - 16)
    if portal:
        ripple = (
            abs(canvas.x - 5 * np.sin(canvas.y / 13)),
            abs(canvas.x + 5 * np.sin(canvas.y / 21)),
        )
        canvas.glow((150, 90, 255), abs(canvas.x), 26, 0.9)
        canvas.glow((120, 255, 220), np.minimum(*ripple), 5, 0.9)
    else:
        canvas.fill((66, 60, 122), np.maximum(abs(canvas.x) - 14, abs(canvas.y % 48 - 24) - 22))


def paddle(canvas: Canvas, ice: bool, mirrored: bool) -> None:
    colour, body = ICE if ice else AMBER, canvas.capsule(80, 10)
    canvas.glow(colour, body, 16, 0.45)
    canvas.fill(colour, body)
    canvas.fill(WHITE, np.maximum(body + 2, canvas.y + 3), 0.35)
    # The arrows point outwards, or inwards when the keys are mirrored.
    along = (abs(canvas.x) - 60) * (-1 if mirrored else 1)
    canvas.fill(INK, np.maximum(abs(along + abs(canvas.y) - 3) - 1.5, abs(canvas.y) - 6))


def sheet() -> Image.Image:
    canvases: dict[Box, Canvas] = {}

    def canvas_for(box: Box) -> Canvas:
        return canvases.setdefault(box, Canvas(box[2], box[3]))

    for number, box in enumerate(SIDES):
        side(canvas_for(box), portal=number == 1)
    for number, box in enumerate(PADDLES):
        paddle(canvas_for(box), ice=number % 2 == 1, mirrored=number >= 2)
    for age, box in enumerate(BALLS):
        ball = canvas_for(box)
        ball.glow(GOLD, ball.disc(12 - 2.5 * age), 20 - 4 * age, 0.6 / (1 + age))
        ball.fill(GOLD if age else (255, 250, 230), ball.disc(12 - 2.5 * age), 1 / (1 + 1.5 * age))
    for age, box in enumerate(BURSTS):
        burst = canvas_for(box)
        burst.glow(ROSE, abs(burst.disc(22 + 15 * age)), 11, 0.9 - 0.25 * age)
    gem = canvas_for(GEM)
    gem.glow(ROSE, gem.capsule(46, 9), 18, 0.6)
    gem.fill(ROSE, gem.capsule(46, 9))
    gem.fill(WHITE, gem.sparkle(10))
    star = canvas_for(STAR)
    star.glow(GOLD, star.disc(2), 22, 0.5)
    star.fill(GOLD, star.sparkle(18))

    whole = Image.new("RGBA", (448, HEIGHT))
    for box, canvas in canvases.items():
        whole.paste(canvas.image(), box[:2])
    return whole


if __name__ == "__main__":
    background().save(ASSETS / "background.png", optimize=True)
    sheet().save(ASSETS / "sprites.png", optimize=True)
